"""How much of a value is sent. Changing a figure here changes users' replay keys."""

# Past these, a value is refused.
MAX_TEXT_CHARS = 500_000
MAX_IMAGES = 50
MAX_IMAGE_BYTES = 20 * 2**20  # xAI's limit
MAX_FILE_BYTES = 200 * 2**20  # an image or a PDF

# Past these, a value is shortened, and both the user and the model are told.
DATA_CHARS = 50_000  # a container, another object, or the rows of a table
NESTING_DEPTH = 20
RICH_ITEMS = 50  # items of a container that are each rendered in full
WHOLE_ROWS = 200
WHOLE_CELLS = 4_000
SAMPLE_ROWS = 20
SAMPLE_CELL_CHARS = 300
SAMPLE_ARRAY_VALUES = 400
LISTED_COLUMNS = 5_000
DETAILED_COLUMNS = 100
ESTIMATE_CELLS = 500_000  # quartiles and common values come from this many cells of a table
ESTIMATE_ROWS = 100_000
FETCHED_ROWS = 100_000  # of a SQL result
PDF_PAGES = 500
PDF_CHARS = 400_000  # no page is begun past this
PDF_PAGE_CHARS = 50_000
PDF_IMAGES = 20

# xAI refuses smaller images, and drops a socket whose request is heavy with images.
MIN_IMAGE_SIDE = 8
MIN_IMAGE_AREA = 512
SHRINK_ABOVE_BYTES = 5 * 2**20
ENCODED_IMAGE_SIDE = 2_048
FIGURE_DPI = 100
PDF_IMAGE_SIDE = 1_600
