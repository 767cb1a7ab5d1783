// How servers refuse a request for having tools at all, and what puts that right.
const ANOTHER_MODEL = 'Choose a model that was trained to call tools.';
const FIXES: readonly [wording: RegExp, fix: string][] = [
  [/tools? param requires --jinja/i, 'Start llama-server with --jinja.'],
  [
    /requires --(enable-auto-tool-choice|tool-call-parser)/i,
    "Start vLLM with --enable-auto-tool-choice, and the --tool-call-parser for the model's family.",
  ],
  // Ollama, Bedrock and OpenRouter.
  [
    /(does not|doesn't|no endpoints found that) support (tools|tool use|function call\w+)(\W*$|[.,"])/im,
    ANOTHER_MODEL,
  ],
  // Groq and Gemini.
  [/(?<!parallel )(tool|function) calling\W* is not (supported|enabled)/i, ANOTHER_MODEL],
];

/** A line to add to a server's reason, if the reason is that it can't call tools. */
export function adviceOnTools(reason: string): string | undefined {
  const fix = FIXES.find(([wording]) => wording.test(reason))?.[1];
  return fix && `\nThis server can't call tools with this model. ${fix}`;
}
