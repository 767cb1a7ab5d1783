import {
  createParamDecorator,
  Injectable,
  SetMetadata,
  UnauthorizedException,
  type CanActivate,
  type ExecutionContext,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';

export interface User {
  id: string;
  roles: string[];
}

/** A real app would verify a signed token. */
export const USERS = new Map<string, User>([
  ['ann-token', { id: 'ann', roles: [] }],
  ['bo-token', { id: 'bo', roles: [] }],
  ['admin-token', { id: 'admin', roles: ['admin'] }],
]);

export function userOf(authorization: string | null | undefined): User | undefined {
  return USERS.get(authorization?.replace(/^Bearer /, '') ?? '');
}

export interface AppRequest {
  headers: { authorization?: string };
  params: Record<string, string>;
  user: User;
}

export function requestOf(context: ExecutionContext): AppRequest {
  return context.switchToHttp().getRequest<AppRequest>();
}

export const CurrentUser = createParamDecorator((_data, context) => requestOf(context).user);

export const Role = (role: string) => SetMetadata('role', role);

/** Says who is calling. */
@Injectable()
export class TokenGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    const request = requestOf(context);
    const user = userOf(request.headers.authorization);
    if (!user) throw new UnauthorizedException();
    request.user = user;
    return true;
  }
}

@Injectable()
export class RoleGuard implements CanActivate {
  constructor(private readonly reflector: Reflector) {}

  canActivate(context: ExecutionContext): boolean {
    const role = this.reflector.get<string | undefined>('role', context.getHandler());
    return !role || requestOf(context).user.roles.includes(role);
  }
}
