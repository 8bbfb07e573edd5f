"""The race's vector observation: its features, their layout and the kernel that writes them."""
