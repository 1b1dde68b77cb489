sources += files(
    'profile.c',
)
