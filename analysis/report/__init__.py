"""Reports: `style` and `page` are the kit for any report, and `write_report` is the one on a trial table."""
