"""A saved model as one C file, or as an ONNX graph."""
