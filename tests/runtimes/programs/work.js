// Spends a second as a service does: partly in compiled JavaScript, and partly in V8's own code for
// maps, strings, sorting, JSON and garbage collection.
function leaf(x) {
  for (let i = 0; i < 1000; i++) x = (Math.imul(x, 1103515245) + (x >>> 7)) | 0;
  return x;
}

function middle(x) {
  for (let i = 0; i < 100; i++) x ^= leaf(x + i);
  return x;
}

function serve(seed) {
  const totals = new Map();
  for (let i = 0; i < 500; i++) {
    const customer = `customer-${(seed + i * 7919) & 255}`;
    totals.set(customer, (totals.get(customer) ?? 0) + i);
  }
  const rows = [...totals].sort((a, b) => a[1] - b[1]).map(([name, total]) => ({ name, total }));
  return JSON.parse(JSON.stringify(rows)).filter((row) => /-\d*7$/.test(row.name)).length;
}

let x = 1;
for (const start = process.cpuUsage(); process.cpuUsage(start).user < 1e6; ) x = middle(x) + serve(x);
console.log(x);
