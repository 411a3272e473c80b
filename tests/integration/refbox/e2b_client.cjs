// Runs each line of standard input, a JSON string, as the body of an async function that has E2B's
// official client in scope. Answers with a line of {"value"} or {"error"}. `kept` lasts between them.
const client = require('@e2b/code-interpreter');
const readline = require('node:readline');

const AsyncFunction = (async () => {}).constructor;
const scope = {Sandbox: client.Sandbox, Plain: require('e2b').Sandbox, client, require, kept: {}};

async function answer(line) {
	try {
		const body = new AsyncFunction(...Object.keys(scope), 'box', JSON.parse(line));
		return {value: (await body(...Object.values(scope), scope.kept.box)) ?? null};
	} catch (error) {
		const {name, message, exitCode, stdout, stderr} = error;
		return {error: {name, message, exitCode, stdout, stderr}};
	}
}

(async () => {
	for await (const line of readline.createInterface({input: process.stdin}))
		console.log(JSON.stringify(await answer(line)));
	process.exit(0);
})();
