// The build writes this module from page/, so the console reads no file and survives a user's bundler.
export const script: string;
export const styles: string;
