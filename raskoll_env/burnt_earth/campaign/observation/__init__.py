"""The campaign's observation: its features, their layout and the kernels that write them."""
