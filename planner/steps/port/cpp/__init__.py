"""Reading C++: its tokens, its definitions, and what its preprocessor would keep."""
