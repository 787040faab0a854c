// Spends a second in compiled JavaScript.
function leaf(x) {
  for (let i = 0; i < 1000; i++) x = (Math.imul(x, 1103515245) + (x >>> 7)) | 0;
  return x;
}

function middle(x) {
  for (let i = 0; i < 100; i++) x ^= leaf(x + i);
  return x;
}

let x = 1;
for (const end = Date.now() + 1000; Date.now() < end; ) x = middle(x);
console.log(x);
