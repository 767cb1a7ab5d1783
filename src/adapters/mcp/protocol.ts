/** A larger message on stdio ends the connection, whichever side gets it. */
export const LARGEST_STDIO_MESSAGE = 32 * 2 ** 20;

/** Where in `_meta` a failure's code goes, when `structuredContent` can't hold it. */
export const FAILURE_KEY = 'decotool/failure';
