"""What is asked: the prompt, its references and values, its options and its tools."""
