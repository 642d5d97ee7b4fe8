"""The images in a workspace: their files, scales, mask grids and thumbnails."""
