import { Command, Option } from 'commander';
import { checkSettingNames, version } from '#config';
import { adminCardListQuerySchema } from '#contracts';
import { LOOK_SHAPE, PREVIEW_SHAPE } from '#sdk';
import type { BatchFlags } from './batch-flags.ts';
import type { CardFlags } from './commands/card.ts';
import type { ExtractFlags } from './commands/extract.ts';
import type * as Remote from './commands/remote.ts';
import type { ServiceName } from './commands/service.ts';
import type { SignFlags } from './commands/sign.ts';
import { UsageError } from './errors.ts';
import { addSchemaFlags } from './render-flags.ts';
import { addTemplateFlags } from './template-flags.ts';
import { sanitizeLine, warn } from './terminal.ts';
import { looksLikeUrl } from './looks-like-url.ts';

const SERVICES: Record<ServiceName, string> = {
  serve: 'run the API, the web page and the workers in one process',
  web: 'run the API and the web page alone',
  fetcher: 'run a worker that downloads pages and images',
  browser: 'run a worker that loads pages in Chromium',
  renderer: 'run a worker that renders cards',
  operator: 'scale the workers on Kubernetes',
};

const SERVICE_HELP = `
It listens on HOST (127.0.0.1) and PORT (8080), and takes its settings from the
environment: see docs/settings.md. SIGTERM or Ctrl-C drains the jobs in flight.`;

const OUTPUT_HELP = 'the image file, whose extension sets the format; - for standard output';

const MAIN_HELP = `
Examples:
  linkcard example.com -o card.png --theme dark
  linkcard example.com --json
  linkcard batch links.csv --out cards

Exit codes: 0 done, 1 the work failed, 2 an invalid argument, input or setting.`;

const append = (value: string, values: string[] = []) => [...values, value];

/** The commands that call a server, with the key in LINKCARD_API_KEY. */
function addRemoteCommands(program: Command): void {
  const addCommand = (usage: string, description: string, name: keyof typeof Remote) =>
    program
      .command(usage)
      .description(description)
      .option('--server <url>', "the server's URL (default: LINKCARD_PUBLIC_URL, or http://127.0.0.1:8080)")
      .action(async (...args: unknown[]) => (await import('./commands/remote.ts'))[name](...(args as [never, never])));

  addSchemaFlags(addCommand('list', "list a server's cards, newest first", 'listCards'), adminCardListQuerySchema.shape)
    .option('--all-clients', "list every client's cards, with an admin key")
    .option('--json', 'print each card as one line of JSON');
  addCommand('status', "print a server's status as JSON", 'printStatus');
  addCommand('purge <host>', "delete every client's cards of a host and its subdomains", 'purgeHost');
  addCommand('block [host]', 'block a host and its subdomains, or list the blocked hosts', 'blockHost');
  addCommand('unblock <host>', 'unblock a host', 'unblockHost');
  addCommand('upload <files...>', 'store .html and .liquid files as templates, and others as assets', 'uploadFiles')
    .option('--width <pixels>', 'the width of the templates (default: 1200)')
    .option('--height <pixels>', 'their height (default: 630)');
}

/** Each action imports its own code, so that a command loads nothing of the others. */
export function createProgram(): Command {
  const program = new Command('linkcard')
    .description('Turns a URL into preview data and a card image.')
    .usage('<url> [options]\n       linkcard <command> [options]')
    .version(version, '-v, --version')
    .helpCommand(true)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(`linkcard: ${sanitizeLine(text.slice(7)).trim()}\n`) })
    .addHelpText('after', MAIN_HELP)
    .hook('preAction', () => checkSettingNames(process.env).forEach((warning) => warn(`linkcard: ${warning}`)))
    .hook('preSubcommand', (root, command) => {
      if (Object.keys(root.opts()).length > 0) throw new UsageError(`Put the options after "${command.name()}".`);
    });

  program
    .command('extract')
    .description('print the preview of saved HTML as JSON, with no network')
    .argument('<file>', 'the HTML, or - for standard input')
    .requiredOption('--url <url>', 'where the page came from, to resolve its links')
    .option('--content-type <value>', 'the header it was served with, such as "text/html; charset=euc-kr"')
    .action(async (file: string, flags: ExtractFlags) => (await import('./commands/extract.ts')).run(file, flags));

  addTemplateFlags(addSchemaFlags(program.command('batch')))
    .description('make a card for each URL of a file, or render a template for each row')
    .argument('<file>', 'a list, table, Markdown file, bookmarks export, sitemap or feed; - for standard input')
    .requiredOption('--out <dir>', 'the directory for the images and manifest.json')
    .option('--column <name>', "the table's column of URLs, by title or number")
    .option('--encoding <name>', "the input's encoding, if it is not UTF-8 and has no byte-order mark")
    .option(
      '--rendition <spec>',
      'another image from the same fetch, as NAME:layout=compact,theme=dark; repeatable',
      append,
    )
    .option('--server <url>', 'let a server make the cards, with the key in LINKCARD_API_KEY')
    .option('--refresh', 'fetch again the URLs that already have a card')
    .option('--strict', 'exit with 1 if a row is bad or a link is dead')
    .action(async (file: string, flags: BatchFlags) => (await import('./commands/batch.ts')).run(file, flags));

  addSchemaFlags(program.command('sign'))
    .description('print an image link that needs no key, signed with LINKCARD_API_KEY')
    .argument('[url]', 'the page that the card shows; optional with --template')
    .option('--template <name>', 'a stored or built-in template')
    .option('--data <json>', "the template's variables")
    .option('--server <url>', "the server's address (default: LINKCARD_PUBLIC_URL)")
    .option('--expires <duration>', 'such as 90s, 15m, 12h or 30d (default: never)')
    .action(async (url: string | undefined, flags: SignFlags) => (await import('./commands/sign.ts')).run(url, flags));

  addTemplateFlags(addSchemaFlags(program.command('render'), { ...PREVIEW_SHAPE, format: LOOK_SHAPE.format }))
    .description('render a template, with no server')
    .argument('[url]', "the page whose data becomes the template's preview variable")
    .addOption(new Option('--url <url>').hideHelp())
    .option('--width <pixels>', 'the width of a template file (default: 1200)')
    .option('--height <pixels>', 'its height (default: 630)')
    .option('-o, --output <file>', OUTPUT_HELP)
    .option('--json', 'print the result as JSON')
    .action(async (url: string | undefined, flags: CardFlags & { url?: string }) => {
      if (flags.template === undefined) throw new UsageError('render requires --template.');
      await (await import('./commands/card.ts')).run(url ?? flags.url, flags);
    });

  addRemoteCommands(program);

  program
    .command('backup')
    .description('copy the SQLite store in LINKCARD_DATA_DIR, while the service runs')
    .argument('<file>', 'the backup to write')
    .action(async (file: string) => (await import('./commands/backup.ts')).runBackup(file));

  program
    .command('restore')
    .description('replace the SQLite store in LINKCARD_DATA_DIR, while the service is stopped')
    .argument('<file>', 'a file that linkcard backup wrote')
    .action(async (file: string) => (await import('./commands/backup.ts')).runRestore(file));

  for (const [name, description] of Object.entries(SERVICES)) {
    program
      .command(name)
      .description(description)
      .addHelpText('after', SERVICE_HELP)
      .action(async () => (await import('./commands/service.ts')).run(name as ServiceName));
  }

  program
    .command('demo-load', { hidden: true })
    .description('send the load of k8s/demo.sh')
    .argument('<server>', "the server's address")
    .argument('<sites>', 'the address of `linkcard demo-sites`')
    .action(async (server: string, sites: string) => (await import('./commands/demo-load.ts')).run(server, sites));

  program
    .command('demo-sites')
    .description('serve sample pages to try linkcard on, at HOST and PORT')
    .action(async () => (await import('./commands/demo-sites.ts')).run());

  return addTemplateFlags(addSchemaFlags(program))
    .argument('[url]', 'the page to make one card of, with no server')
    .option('-o, --output <file>', OUTPUT_HELP)
    .option('--json', 'print the preview as JSON; an image is made only with -o')
    .allowExcessArguments()
    .action(async (url: string | undefined, flags: CardFlags) => {
      if (url === undefined) return program.help({ error: true });
      if (!looksLikeUrl(url.trim()) && !url.includes(':')) {
        throw new UsageError(`"${url}" is neither a command nor a URL. See linkcard --help.`);
      }
      if (program.args.length > 1) throw new UsageError('Expected one URL. For several, use linkcard batch.');
      await (await import('./commands/card.ts')).run(url, flags);
    });
}
