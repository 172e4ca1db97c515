"""The parts of the choice of a page's main content: its blocks, their features, a model, and rules that overrule it."""
