"""A shop to watch, and a webhook to be told at."""

import itertools
import json

from mockweb import Site, ok, reply

SECRET = "hunter2-token"


class Shop(Site):
    """Products that state their `prices` in JSON-LD. No page is ever the same twice: each counts its visits."""

    def __init__(self, _routes, address):
        super().__init__({"/": self._front, "/p/*": self._product}, address)
        self.prices = {"kettle": 25, "pan": 40, "mug": 6}
        self._visits = itertools.count()

    def _page(self, title, body):
        visit = next(self._visits)
        return ok(f'<html lang="en"><title>{title}</title><h1>{title}</h1>{body}<p id="v{visit}">Visitor {visit}</p>')

    def _front(self, _):
        return self._page("Shop", "".join(f'<a href="/p/{name}">{name}</a>' for name in self.prices))

    def _product(self, request):
        name = request.target.removeprefix("/p/")
        offer = {"@type": "Offer", "price": str(self.prices[name]), "priceCurrency": "EUR"}
        sku = f"K-{list(self.prices).index(name) + 1}"
        product = {"@context": "https://schema.org", "@type": "Product", "name": name.title(), "sku": sku}
        markup = json.dumps(product | {"offers": offer})
        return self._page(name.title(), f'<script type="application/ld+json">{markup}</script>€{self.prices[name]}')


class Webhook(Site):
    """Takes Apprise's JSON. While it is `down` it refuses it, and `taken` is called before it answers."""

    def __init__(self, _routes, address):
        super().__init__({"/*": self._take}, address)
        self.notify = f"json://me:{SECRET}@{self.host}/hook"
        self.messages, self.down, self.taken = [], False, lambda: None

    def _take(self, request):
        if self.down:
            return reply("500 Internal Server Error")
        sent = json.loads(request.body)
        self.messages.append(f"{sent['title']}\n{sent['message']}")
        self.taken()
        return ok()

    def news(self):
        messages, self.messages = self.messages, []
        return messages
