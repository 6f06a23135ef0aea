// Light or dark: the reader's last choice, and until there is one, the system's.

const KEY = "covtrace theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** A browser may refuse storage, as in a sandboxed frame. A choice then lasts until the next reload. */
function storage() {
	try {
		return localStorage;
	} catch {
		return null;
	}
}

function apply(theme = storage()?.getItem(KEY) ?? (systemIsDark.matches ? "dark" : "light")) {
	document.documentElement.dataset.theme = theme;
}

export function startTheme() {
	systemIsDark.addEventListener("change", () => apply());
	apply();
}

export function switchTheme() {
	const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
	apply(theme);
	storage()?.setItem(KEY, theme);
}
