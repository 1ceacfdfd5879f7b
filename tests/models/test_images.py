"""Screenshots of long pages stay within the limits of model APIs."""

import json
import re
from base64 import b64decode
from io import BytesIO

from PIL import Image

from tests.models.test_judge import FAIL_REPLIES, JEV, ask_judge, parametrize_sdks
from tests.support import SINGLE_VIEWPORT_CONTRACT, build_page_html, run_broker, write_file_tree


@parametrize_sdks
def test_judge_receives_long_screenshot_as_tiles(provider, model):
    Image.new("RGB", (320, 9000)).save(screenshot := BytesIO(), "JPEG")
    provider.queue_replies(FAIL_REPLIES[model])
    assert ask_judge(provider.build_settings(model, pictures=True), screenshot=screenshot.getvalue()).reason is None
    (request,) = provider.requests
    if model == JEV:
        assert len(request.files) == 5
    else:
        tiles = [b64decode(data) for data in re.findall(r"/9j/[\w+/=]+", str(request.body))]
        assert [Image.open(BytesIO(tile)).size for tile in tiles] == [(320, 1800)] * 5


def test_inspect_scales_long_screenshot(tmp_path):
    files = {
        "broker.toml": SINGLE_VIEWPORT_CONTRACT + '[[require]]\nrule = "fits"',
        "site/index.html": build_page_html("<h1>Long</h1>", "html { height: 16000px }"),
    }
    process = run_broker(write_file_tree(tmp_path, files), "call", "inspect", '{"picture": true, "view": "full"}')
    assert Image.open(tmp_path / json.loads(process.stdout)["picture"]).size == (160, 8000)
