#include "report/stats/changepoint.h"

#include <math.h>

/* In standard errors. It is high because the ramp is the best of many that were tried. */
#define LEAST_T_STATISTIC 6
#define RAMP_PARAMETERS 3
#define LEAST_DEGREES_OF_FREEDOM 2
#define MOST_CORRELATION 0.9

struct ramp_fit {
	struct ramp ramp;
	double level;
	double change; /* negative for a fall */
	double explained; /* a sum of squares */
};

struct split split_at(const struct mean_series *series, size_t step)
{
	struct split split = { .step = step };

	for (size_t i = 0; i < TIMELINE_MOST_STEPS; i++)
		mean_add(i < step ? &split.before : &split.after, series->steps[i]);
	return split;
}

double split_fall(struct split split)
{
	if (split.before.count == 0 || split.after.count == 0)
		return 0;
	return mean_percent(split.before) - mean_percent(split.after);
}

double split_weight(struct split split)
{
	const double fall = split_fall(split);
	const double before = (double)split.before.count, after = (double)split.after.count;

	return fall > 0 ? fall * fall * before * after / (before + after) : 0;
}

struct split changepoint_split(const struct mean_series *series)
{
	struct split best = { 0 };

	for (size_t step = 1; step < TIMELINE_MOST_STEPS; step++) {
		if (series->steps[step].count == 0)
			continue;

		const struct split split = split_at(series, step);

		if (split_weight(split) > split_weight(best))
			best = split;
	}
	return best;
}

/* From 0 before the ramp to 1 after it. */
static double progress_at(struct ramp ramp, size_t step)
{
	if (step < ramp.start)
		return 0;
	return fmin(1, (double)(step - ramp.start + 1) / (double)(ramp.end - ramp.start + 1));
}

/* A linear regression of the means on the ramp's progress, with each weighted by its count. */
static struct ramp_fit fit_ramp(const struct mean_series *series, struct ramp ramp)
{
	double n = 0, x = 0, y = 0, xx = 0, xy = 0;

	for (size_t step = 0; step < TIMELINE_MOST_STEPS; step++) {
		const double count = (double)series->steps[step].count;
		const double percent = mean_percent(series->steps[step]);
		const double progress = progress_at(ramp, step);

		n += count;
		x += count * progress;
		y += count * percent;
		xx += count * progress * progress;
		xy += count * progress * percent;
	}

	const double covariance = xy - x * y / n, change = covariance / (xx - x * x / n);

	return (struct ramp_fit){ ramp, (y - change * x) / n, change, change * covariance };
}

/*
 * A share that wanders, or follows the time of day, leaves residuals that are correlated from step
 * to step. Such steps are worth fewer independent ones, which widens the standard error.
 */
static bool stands_out(const struct mean_series *series, const struct ramp_fit *fit)
{
	double squares = 0, products = 0, last = 0;
	int freedom = -RAMP_PARAMETERS;

	for (size_t step = 0; step < TIMELINE_MOST_STEPS; step++) {
		const struct mean mean = series->steps[step];

		if (mean.count == 0)
			continue;

		const double fitted = fit->level + fit->change * progress_at(fit->ramp, step);
		const double residual = (mean_percent(mean) - fitted) * sqrt((double)mean.count);

		squares += residual * residual;
		products += residual * last;
		last = residual;
		freedom++;
	}
	if (freedom < LEAST_DEGREES_OF_FREEDOM || squares == 0)
		return true;

	const double correlation = CLAMP(products / squares, 0, MOST_CORRELATION);
	const double variance = squares / freedom * (1 + correlation) / (1 - correlation);

	return fit->explained >= LEAST_T_STATISTIC * LEAST_T_STATISTIC * variance;
}

struct ramp changepoint_ramp(const struct mean_series *series)
{
	const size_t sudden = changepoint_split(series).step;
	struct ramp_fit best = fit_ramp(series, (struct ramp){ .start = sudden, .end = sudden });
	size_t first = 0, last = TIMELINE_MOST_STEPS - 1;

	while (series->steps[first].count == 0)
		first++;
	while (series->steps[last].count == 0)
		last--;
	for (size_t start = first + 1; start <= sudden; start++) {
		for (size_t end = sudden; end <= last; end++) {
			const struct ramp_fit fit =
				fit_ramp(series, (struct ramp){ .start = start, .end = end });

			if (fit.change < 0 && fit.explained > best.explained)
				best = fit;
		}
	}
	best.ramp.stands_out = stands_out(series, &best);
	return best.ramp;
}
