"""Which service, workload and cell each measurement belongs to."""
