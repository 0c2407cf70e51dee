import pytest

FRAME = "import pandas as pd\ndf = pd.DataFrame({'mass': [3.5, None, 4.25], 'kind': list('aab')})"


@pytest.fixture
def study(notebook):
    """A notebook with a small frame in its second cell."""
    notebook.run(FRAME, id="frame")
    return notebook
