// Spends half a second in templates and virtual calls.
#include <algorithm>
#include <ctime>
#include <memory>
#include <random>
#include <vector>

namespace demo {

struct Job {
	virtual ~Job() = default;
	virtual unsigned run(std::mt19937 &random) = 0;
};

struct Sort : Job {
	__attribute__((noinline)) unsigned run(std::mt19937 &random) override
	{
		std::vector<unsigned> numbers(20000);

		std::generate(numbers.begin(), numbers.end(), std::ref(random));
		std::sort(numbers.begin(), numbers.end());
		return numbers[100];
	}
};

} // namespace demo

int main()
{
	const std::unique_ptr<demo::Job> job = std::make_unique<demo::Sort>();
	std::mt19937 random;
	unsigned sum = 0;

	while (std::clock() < CLOCKS_PER_SEC / 2)
		sum |= job->run(random);
	return sum == 0;
}
