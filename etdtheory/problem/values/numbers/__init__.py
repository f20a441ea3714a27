"""The one reader of numbers, whether they come as floats, fractions or text."""
