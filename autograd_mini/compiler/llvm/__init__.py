"""Write LLVM's text, and turn it into code that can be called."""
