"""Reads YOLO datasets: folders or lists of images, and for each image a text file with one row for each object."""
