"""Store the most recent screenshots as files that an agent can open."""

from hashlib import sha256
from pathlib import Path

from broker.core.files import STATE_DIRECTORY, write_atomically
from broker.page.facts.screenshot import ScreenshotImage

MAX_SCREENSHOT_COUNT = 20


def save_screenshot(project_directory: Path, screenshot: ScreenshotImage) -> str:
    """Write `screenshot`, delete the oldest ones, and return its path relative to `project_directory`.

    The file name is a content hash, so identical screenshots produce identical replies.
    """
    content = screenshot.content
    path = project_directory / STATE_DIRECTORY / "pictures" / f"{sha256(content).hexdigest()[:12]}.png"
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
    other_paths = sorted(
        set(path.parent.glob("*.png")) - {path}, key=lambda other_path: other_path.stat().st_mtime_ns, reverse=True
    )
    for expired_path in other_paths[MAX_SCREENSHOT_COUNT - 1 :]:
        expired_path.unlink(missing_ok=True)
    return path.relative_to(project_directory).as_posix()
