"""The pages for reviewers: Datasette, with a plugin that only `serve` turns on."""
