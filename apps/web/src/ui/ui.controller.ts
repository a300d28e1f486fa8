import { readdirSync, readFileSync } from 'node:fs';
import { extname } from 'node:path';
import { Controller, Get, Param, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { resolvePackagePath } from '#config';
import { ProblemException } from '../http/problem.exception.ts';
import { Route } from '../http/route.ts';

const MEDIA_TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.txt': 'text/plain; charset=utf-8',
  '.svg': 'image/svg+xml',
};

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' blob:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; '),
  'cache-control': 'no-cache',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
};

@Controller()
export class UiController {
  private readonly files = new Map(
    readdirSync(resolvePackagePath('dist', 'page')).map((name) => [
      name,
      readFileSync(resolvePackagePath('dist', 'page', name)),
    ]),
  );

  @Get()
  @Route({ access: 'open', query: 'ignored' })
  getIndex(@Res({ passthrough: true }) reply: FastifyReply) {
    return this.getFile('index.html', reply);
  }

  @Get('page/:name')
  @Route({ access: 'open', query: 'ignored' })
  getFile(@Param('name') name: string, @Res({ passthrough: true }) reply: FastifyReply) {
    const bytes = this.files.get(name);
    if (!bytes) throw new ProblemException('not_found', 'There is no such file.');
    reply.headers(HEADERS).type(MEDIA_TYPES[extname(name)]!);
    return bytes;
  }
}
