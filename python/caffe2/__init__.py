"""Caffe2's Python API, served by c2bridge."""
