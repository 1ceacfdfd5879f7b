from broker.page.analysis.transcript import build_page_transcript

PAGE_NAME = "text"


def test_transcript_labels_elements_and_omits_hidden_text(recording):
    transcript = recording.run_task(build_page_transcript(recording.page, recording.get_node("article")))
    assert transcript.splitlines() == [
        "[heading 1: Your order]",
        "Total $29.50",
        "ABCD…",
        "Read the [link: terms] first",
        "[field: Ada]",
    ]


def test_transcript_applies_node_filter(recording):
    task = build_page_transcript(recording.page, recording.get_node("article"), lambda node: node.tag in ("h1", "a"))
    assert recording.run_task(task) == "[heading 1: Your order]\n[link: terms]"
