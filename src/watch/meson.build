sources += files(
    'budget.c',
    'criteria.c',
    'feed.c',
    'notices.c',
    'selection.c',
    'slice.c',
    'spaces.c',
    'watch.c',
)
