// The same service as service.c, in JavaScript.
let state = 1;

/** @returns {void} */
function render() {
	for (let i = 0; i < 200000; i++) state = (Math.imul(state, 1103515245) + 12345) & 0xfffffff;
}

setInterval(() => {
	const end = Date.now() + 30;

	while (Date.now() < end) render();
}, 300);
