#include "report/stats/changepoint.h"

#include <math.h>

#define RAMP_PARAMETERS 3
#define MOST_CORRELATION 0.9

/* Steps are overdispersed if they vary this much more than the noise of recordings explains. */
#define OVERDISPERSION 3

/* A window has to gain a tenth in weight for each end of the series that it leaves out. */
#define WINDOW_DISCOUNT 0.9
#define NOISE_DEVIATIONS 2

/* See is_sudden_jump(). */
#define LEAST_STEPS_FOR_A_JUMP 7
#define MOST_JUMP_STEPS 2
#define JUMP_FACTOR 5

struct ramp_fit {
	struct ramp ramp;
	double level;
	double change; /* negative for a fall */
	double explained; /* a sum of squares */
};

size_t mean_series_length(const struct mean_series *series)
{
	size_t length = 0;

	for (size_t step = 0; step < TIMELINE_MOST_STEPS; step++)
		length += series->steps[step].count > 0;
	return length;
}

struct split split_like(const struct mean_series *series, struct split at)
{
	struct split split = { .first = at.first, .step = at.step, .end = at.end };

	for (size_t i = at.first; i < at.end; i++)
		mean_add(i < at.step ? &split.before : &split.after, series->steps[i]);
	return split;
}

struct split split_at(const struct mean_series *series, size_t step)
{
	return split_like(series, (struct split){ .step = step, .end = TIMELINE_MOST_STEPS });
}

double split_fall(struct split split)
{
	if (split.before.count == 0 || split.after.count == 0)
		return 0;
	return mean_percent(split.before) - mean_percent(split.after);
}

static double weight_of(double fall, double before, double after)
{
	return fall > 0 ? fall * fall * before * after / (before + after) : 0;
}

double split_weight(struct split split)
{
	return weight_of(split_fall(split), (double)split.before.count, (double)split.after.count);
}

struct split changepoint_split(const struct mean_series *series, bool in_any_window)
{
	/* Of the steps that have values: which they are, and the totals before each. */
	size_t steps[TIMELINE_MOST_STEPS], count = 0;
	double sums[TIMELINE_MOST_STEPS + 1] = { 0 }, sizes[TIMELINE_MOST_STEPS + 1] = { 0 };
	double most = 0;
	struct split best = { 0 };

	for (size_t step = 0; step < TIMELINE_MOST_STEPS; step++) {
		steps[count] = step;
		sums[count + 1] = sums[count] + (double)series->steps[step].hundredths;
		sizes[count + 1] = sizes[count] + (double)series->steps[step].count;
		count += series->steps[step].count > 0;
	}
	for (size_t cut = 1; cut < count; cut++) {
		for (size_t first = 0; first < (in_any_window ? cut : 1); first++) {
			const double before = sizes[cut] - sizes[first];
			const double level = (sums[cut] - sums[first]) / before;

			for (size_t end = in_any_window ? cut + 1 : count; end <= count; end++) {
				const double after = sizes[end] - sizes[cut];
				const double fall = level - (sums[end] - sums[cut]) / after;

				if (fall <= 0)
					break;

				const double weight = weight_of(fall, before, after) *
						      (first > 0 ? WINDOW_DISCOUNT : 1) *
						      (end < count ? WINDOW_DISCOUNT : 1);

				if (weight > most)
					best = (struct split){
						.first = first > 0 ? steps[first] : 0,
						.step = steps[cut],
						.end = end < count ? steps[end - 1] + 1
								   : TIMELINE_MOST_STEPS
					};
				most = MAX(most, weight);
			}
		}
	}
	return split_like(series, best);
}

unsigned changepoint_swings(const struct mean_series *series, double points, double noise_variance)
{
	double highest = -INFINITY, lowest = INFINITY;
	unsigned swings = 0;
	int direction = 0;

	for (const struct mean *step = series->steps; step < series->steps + TIMELINE_MOST_STEPS;
	     step++) {
		if (step->count == 0)
			continue;

		const double margin = NOISE_DEVIATIONS * sqrt(noise_variance / (double)step->count);
		const double least = mean_percent(*step) - margin,
			     most = mean_percent(*step) + margin;
		const int move = (least - lowest >= points) - (highest - most >= points);

		swings += move != 0 && move != direction;
		direction = move ?: direction;
		highest = move < 0 ? least : fmax(highest, least);
		lowest = move > 0 ? most : fmin(lowest, most);
	}
	return swings;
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

struct ramp changepoint_ramp(const struct mean_series *series)
{
	const size_t sudden = changepoint_split(series, false).step;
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
	return best.ramp;
}

/* What a fit leaves unexplained, over the steps that have values. */
struct residuals {
	size_t count;
	double squares; /* weighted by the steps' counts, as is the next */
	double products; /* of neighbours */
	double largest_move; /* between neighbours, in percentage points */
};

static struct residuals residuals_of(const struct mean_series *series, const struct ramp_fit *fit)
{
	struct residuals residuals = { 0 };
	double last = 0, last_weighted = 0;

	for (size_t step = 0; step < TIMELINE_MOST_STEPS; step++) {
		const struct mean mean = series->steps[step];
		const double residual = mean_percent(mean) - fit->level -
					fit->change * progress_at(fit->ramp, step);
		const double weighted = residual * sqrt((double)mean.count);

		if (mean.count == 0)
			continue;
		if (residuals.count++ > 0)
			residuals.largest_move =
				fmax(residuals.largest_move, fabs(residual - last));
		residuals.squares += weighted * weighted;
		residuals.products += weighted * last_weighted;
		last = residual;
		last_weighted = weighted;
	}
	return residuals;
}

/*
 * Student's t for a chance of 1 in 10,000, which is small because the ramp is the best of many. It
 * is capped, since a few steps could otherwise never show a drop.
 */
static double least_t_statistic(size_t degrees_of_freedom)
{
	static const double limits[] = { 30, 30, 30, 22, 13, 9.7, 8, 7.1, 6.4, 6 };
	const size_t last = G_N_ELEMENTS(limits) - 1;

	return limits[MIN(degrees_of_freedom, last)];
}

/* A share that drifts slowly has few independent steps, but a jump in it is still plain to see. */
static bool is_sudden_jump(const struct ramp_fit *fit, struct residuals residuals)
{
	return residuals.count >= LEAST_STEPS_FOR_A_JUMP &&
	       fit->ramp.end - fit->ramp.start < MOST_JUMP_STEPS &&
	       -fit->change >= JUMP_FACTOR * residuals.largest_move;
}

bool changepoint_stands_out(const struct mean_series *series, double noise_variance)
{
	const struct ramp_fit fit = fit_ramp(series, changepoint_ramp(series));
	const struct residuals residuals = residuals_of(series, &fit);

	if (residuals.count <= RAMP_PARAMETERS || residuals.squares == 0 ||
	    is_sudden_jump(&fit, residuals))
		return true;

	/* Steps that are correlated with their neighbours are worth fewer independent ones. */
	const double correlation =
		CLAMP(residuals.products / residuals.squares, 0, MOST_CORRELATION);
	const double inflation = (1 + correlation) / (1 - correlation);
	const double variance =
		residuals.squares / (double)(residuals.count - RAMP_PARAMETERS) * inflation;

	/* Where the noise explains the residuals, their size is known from all the recordings. */
	const size_t freedom = variance > OVERDISPERSION * noise_variance
				       ? residuals.count - RAMP_PARAMETERS
				       : SIZE_MAX;

	return sqrt(fit.explained / variance) >= least_t_statistic(freedom);
}
