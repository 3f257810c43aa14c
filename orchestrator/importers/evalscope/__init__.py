"""What evalscope's formats share."""
