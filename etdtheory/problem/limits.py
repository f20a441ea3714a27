"""The largest input that is read. Anything beyond is refused before work is spent on it."""

FORMAT = 2
"""The version of the file format."""

FILE_BYTES = {".toml": 16 * 2**20, ".json": 256 * 2**20, ".csv": 256 * 2**20}
ARRAY_BYTES = 2 * 2**30
"""For .npy, .npz and .mat files, unpacked."""
ENTRIES = 50_000_000
"""In a dense table that is not already a NumPy array."""
CELLS = 100_000_000
COLUMNS = 100_000
"""In a CSV file."""
STATES = 20_000_000
NESTING = 32
"""Of lists and tables, and of brackets in an expression."""
TOO_DEEP = f"lists and tables are nested more than {NESTING} deep."

MAGNITUDE = 1e100
EXPRESSION_LENGTH = 4000
EXPONENT = 1000
BITS = 10_000
"""Of a numerator or denominator: about 3,000 digits."""
TOO_LONG = f"a number may have {BITS * 3 // 10:,} digits at most."
DEGREE = 100
TERMS = 2000
PARAMETERS = 32
