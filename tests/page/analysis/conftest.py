import pytest

from tests.page.analysis.recorded_page import RECORDER_PLUGIN_NAME, RecordedPage, read_recorded_answer


@pytest.fixture
def recording(request):
    """The recording of the page that the test module's `PAGE_NAME` names."""
    recorder = request.config.pluginmanager.get_plugin(RECORDER_PLUGIN_NAME)
    return RecordedPage(request.module.PAGE_NAME, recorder.fetch_answer if recorder else read_recorded_answer)
