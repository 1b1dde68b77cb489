# An ordinary makefile, which knows nothing of profiles.
CFLAGS = -O2 -Wall

words: words.c
	$(CC) $(CFLAGS) words.c -o words
