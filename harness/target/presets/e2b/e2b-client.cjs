// Carries out a driver's verbs with E2B's official client. e2b-driver.c starts this, and says how
// the two speak.
const fs = require('node:fs');
const net = require('node:net');
const path = require('node:path');

const CLIENT = fs.realpathSync('/opt/lab/bin/e2b-client');
const LISTENER_FD = 3;
const LIFETIME_MS = 900000;
const FAILED = 125, TIMED_OUT = 124;

const e2b = require(CLIENT);
const readJson = file => JSON.parse(fs.readFileSync(file, 'utf8').replace(/^\ufeff/, ''));
const options = () => readJson('/etc/e2b/client.json');
const terms = readJson('/opt/preset/e2b-terms.json');
const quoted = word => `'${word.replaceAll("'", "'\\''")}'`;
const sandboxes = new Map();

function find(id) {
	if (!sandboxes.has(id))
		throw new Error(`there is no sandbox ${id}`);
	return sandboxes.get(id);
}

// The client gives up at its deadline whatever the server does. It is the server that is being
// tested, so the command is followed until that has really stopped it.
async function outlast(box, pid, streams) {
	try {
		await (await box.commands.connect(pid, {timeoutMs: 0, ...streams})).wait();
	} catch (error) {
		if (!['NotFoundError', 'TimeoutError', 'CommandExitError'].includes(error.name))
			throw error;
	}
	return TIMED_OUT;
}

// Each returns the exit status, or nothing for 0.
const verbs = {
	async version({print}) {
		const {version} = readJson(path.resolve(CLIENT, '../../package.json'));
		await print(1, `E2B's client ${version}\n`);
	},

	async ready() {
		await e2b.Sandbox.list({...options(), retries: 0}).nextItems();
	},

	async create({print}, profile) {
		const network = profile === 'allowlist'
			? {network: {allowOut: terms.hosts, denyOut: [e2b.ALL_TRAFFIC]}}
			: {allowInternetAccess: false};
		const box = await e2b.Sandbox.create({timeoutMs: LIFETIME_MS, ...options(), ...network});
		sandboxes.set(box.sandboxId, {box, modes: []});
		await print(1, `${box.sandboxId}\n`);
	},

	// The protocol has no modes, so the next command sets them first.
	async put({input}, id, name, mode) {
		const {box, modes} = find(id);
		const written = await box.files.write(name, new Blob([input]));
		modes.push(`chmod ${quoted(mode)} ${quoted(written.path)}`);
	},

	async exec({print}, id, ...argv) {
		const {box, modes} = find(id);
		const line = [...modes.splice(0), `exec ${argv.map(quoted).join(' ')}`].join(' && ');
		const streams = {onStdout: text => print(1, text), onStderr: text => print(2, text),
			retainOutput: false};
		const command = await box.commands.run(
			line, {background: true, timeoutMs: 1000 * terms.timeout_sec, ...streams});
		try {
			await command.wait();
		} catch (error) {
			if (error.name === 'TimeoutError')
				return outlast(box, command.pid, streams);
			if (error.name !== 'CommandExitError')
				throw error;
			return error.exitCode & 255 || FAILED;
		}
	},

	async destroy(_, id) {
		await find(id).box.kill();
		sandboxes.delete(id);
	},
};

function parse(request) {
	let at = 0;
	const next = () => {
		const end = request.indexOf(0, at);
		if (end < 0)
			throw new Error('the call is cut short');
		const word = request.toString('utf8', at, end);
		at = end + 1;
		return word;
	};
	const words = [];
	for (const count = Number(next()); words.length < count;)
		words.push(next());
	return {words, input: request.subarray(at)};
}

async function serve(socket, request) {
	const send = (kind, number, bytes = Buffer.alloc(0)) => {
		const head = Buffer.from([kind, 0, 0, 0, 0]);
		head.writeUInt32BE(number, 1);
		return new Promise((resolve, reject) => socket.write(
			Buffer.concat([head, bytes]), error => error ? reject(error) : resolve()));
	};
	const print = (fd, text) => send(fd, Buffer.byteLength(text), Buffer.from(text));
	let status = FAILED;
	try {
		const {words: [verb, ...words], input} = parse(request);
		if (!Object.hasOwn(verbs, verb))
			throw new Error('there is no such verb');
		status = await verbs[verb]({print, input}, ...words) ?? 0;
	} catch (error) {
		await print(2, `${error.name}: ${error.message}\n`);
	}
	await send(0, status);
}

// A driver that has been killed takes no answer, and needs none.
net.createServer({allowHalfOpen: true}, socket => {
	const pieces = [];
	socket.on('error', () => {});
	socket.on('data', piece => pieces.push(piece));
	socket.on('end', () => serve(socket, Buffer.concat(pieces)).catch(() => {})
		.finally(() => socket.destroy()));
}).listen({fd: LISTENER_FD});
