import { posix } from 'node:path';
import { IsNotEmpty } from 'class-validator';
import { Param, State, Tool, Toolset } from 'decotool';

/** Each session has its own. It is only a path: a model gets no view of the real disk. */
class Shell {
  directory = '/';
}

// `effect` is about the world outside the state, and these tools leave that alone.
@Toolset({ name: 'directory', effect: 'read' })
export class DirectoryTools {
  /**
   * Change the current directory, and return the new one. To only see it, use pwd.
   * @param path An absolute path, or one relative to the current directory.
   */
  @Tool()
  cd(@Param(IsNotEmpty()) path: string, @State() shell: Shell): string {
    shell.directory = posix.resolve(shell.directory, path);
    return shell.directory;
  }

  /** Return the current directory. To change it, use cd. */
  @Tool()
  pwd(@State() shell: Shell): string {
    return shell.directory;
  }
}
