"""Caffe2's Protocol Buffers messages."""
