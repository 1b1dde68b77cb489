#include "record/software/ticks/clock_choice.h"

enum { MIN_ENDED_THREADS = 4, REVIEWS_BETWEEN_TRIALS = 10 };

/* The share of the user time that is worth the fine clock. */
static const double tolerated_loss = 0.1;

void pg_clock_choice_review(struct pg_clock_choice *choice)
{
    double usual = atomic_exchange(&choice->usual_ticks, 0);
    double fine = atomic_exchange(&choice->fine_ticks, 0) / (double)PG_FINE_TICKS;
    unsigned ended = atomic_exchange(&choice->ended_threads, 0);

    /* On average, a thread ends half a period after its last tick. */
    bool may_lose = ended >= MIN_ENDED_THREADS && ended / 2.0 > tolerated_loss * usual;
    if (choice->is_fine) {
        choice->is_fine = may_lose && usual < (1 - tolerated_loss) * fine;
        choice->reviews_to_wait = may_lose && !choice->is_fine ? REVIEWS_BETWEEN_TRIALS : 0;
    } else if (choice->reviews_to_wait) {
        choice->reviews_to_wait--;
    } else {
        choice->is_fine = may_lose;
    }
}
