"""Small study files that several tests share."""


def rhymes(trials=3, *, top="", block="", settings=""):
    """Self-paced rhyme trials with no waiting."""
    count = f"trials_per_cell = {trials}" if trials else ""
    return f"""
{top}
[[blocks]]
paradigm = "drt"
{count}
{block}
[blocks.settings]
paced = false
preview_s = 0
pause_s = 0.1
{settings}
"""


def tracked_rhymes(trials=50, *, track="", **options):
    """The same under a staircase of one right for harder, from 0 dB in steps of 1."""
    return f"""{rhymes(0, **options)}
[blocks.track]
rule = "transformed"
setting = "snr_db"
start = 0
easiest = 15
hardest = -40
steps = [1]
right_for_harder = 1
reversals = 0
max_at_bound = 10000
max_trials = {trials}
{track}
"""
