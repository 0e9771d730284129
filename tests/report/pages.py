"""Read a page as a browser would."""

from html.parser import HTMLParser


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data

    @property
    def is_offline(self):
        links = [value for name, value in self.attributes if name.endswith(("href", "src"))]
        loaded = {"script", "link", "img", "iframe"} & set(self.tags)
        return not loaded and all(link.startswith("#") for link in links)
