/** A larger message on stdio ends the connection, whichever side gets it. */
export const LARGEST_STDIO_MESSAGE = 32 * 2 ** 20;
