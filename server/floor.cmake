skep_embed(console_pages.inc / server/web/pages/*)
