import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

interface AuditEvent {
  userAgent: string;
  objectRef: { resource: string };
  responseStatus: { code: number };
}

const RULE = {
  level: 'Metadata',
  users: ['system:serviceaccount:default:linkcard-operator'],
  verbs: ['create', 'update', 'patch'],
};

/** The API server's record of the operator's writes. */
export function createAuditLog(stack: AsyncDisposableStack) {
  const directory = mkdtempSync(join(tmpdir(), 'linkcard-audit-'));
  stack.defer(() => rmSync(directory, { recursive: true, force: true }));
  const [policyFile, logFile] = [join(directory, 'policy.json'), join(directory, 'audit.log')];
  const policy = { apiVersion: 'audit.k8s.io/v1', kind: 'Policy', omitStages: ['RequestReceived'], rules: [RULE] };
  writeFileSync(policyFile, JSON.stringify(policy));
  return {
    apiServerFlags: [`--audit-policy-file=${policyFile}`, `--audit-log-path=${logFile}`],
    /** In the order of their responses. `identity` is as in the Lease. */
    readWrites: () =>
      (readFileSync(logFile, 'utf8').match(/^.+(?=\n)/gm) ?? []).map((line) => {
        const { userAgent, objectRef, responseStatus } = JSON.parse(line) as AuditEvent;
        return { identity: userAgent.split('/')[1], resource: objectRef.resource, status: responseStatus.code };
      }),
  };
}
