"""A study's results: how much epithelium each image and case has, how thick it is, and of what grade."""
