#include "report/stats/fisher.h"

#include <math.h>

static double log_choose(double n, double k)
{
	return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);
}

double fisher_log_p(struct rate high, struct rate low)
{
	double a = (double)high.failed, b = (double)(high.examined - high.failed);
	double c = (double)low.failed, d = (double)(low.examined - low.failed);

	/* The true value is then about a half or more, and of no interest. */
	if (a * d <= b * c)
		return 0;

	const double first =
		log_choose(a + b, a) + log_choose(c + d, c) - log_choose(a + b + c + d, a + c);
	double term = 1, sum = 1;

	while (term > sum * 1e-12) {
		term *= b-- * c-- / (++a * ++d);
		sum += term;
	}
	return fmin(first + log(sum), 0);
}

double fisher_combine(double log_p_sum, unsigned count)
{
	double term = 1, sum = 1;

	for (unsigned i = 1; i < count; i++) {
		term *= -log_p_sum / i;
		sum += term;
	}
	return fmin(log_p_sum + log(sum), 0);
}

double rate_chance_of_any(struct rate rate, unsigned draws)
{
	const uint64_t passed = rate.examined - rate.failed;
	double none = 1;

	if (passed < draws)
		return 1;
	for (unsigned i = 0; i < draws && rate.failed > 0; i++)
		none *= (double)(passed - i) / (double)(rate.examined - i);
	return 1 - none;
}
