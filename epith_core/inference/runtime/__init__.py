"""Networks in 8-bit integers on a processor, through ONNX Runtime and without torch."""
