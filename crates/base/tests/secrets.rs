//! Secrets are written between `«` and `»` in these cases.

use std::borrow::Cow;

use pappra_base::secrets::{MASK, credentials_in, is_secret_path, keys_in, mask};

const KEY_LINE: &str = "MIIEowIBAAKCAQEA7bq98s1Zk3Xw0Lr5Tn2Vd8Hc4Jm6Pf9Gy1Ue3Ao5Si7Dq0Wx";

fn random(length: usize) -> String {
    "a1B2c3D4e5F6g7H8".chars().cycle().take(length).collect()
}

fn unmarked(case: &str) -> String {
    case.replace(['«', '»'], "")
}

fn marked_secrets(case: &str) -> Vec<&str> {
    case.split(['«', '»']).skip(1).step_by(2).collect()
}

/// Put together here, so that this file holds no key.
fn pem(label: &str, body: &str) -> String {
    format!("-----BEGIN {label}-----{body}-----END {label}-----")
}

fn assert_masks(cases: &str) {
    let mut wrong = Vec::new();
    for case in cases.lines().map(|line| line.trim().replace('⏎', "\n")) {
        let expected = case.split(['«', '»']).step_by(2).collect::<Vec<_>>().join(MASK);
        let masked = mask(&unmarked(&case)).into_owned();
        if masked != expected {
            wrong.push(format!("{case}  gave  {masked}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn masks_secrets_in_commands() {
    assert_masks(
        r#"DB_PASS=«hunter» make migrate
        export PGPASSWORD='«two words»' && psql
        MYSQL_PWD=«123456» GITHUB_TOKEN=«abcdefgh» ./run
        docker run -e POSTGRES_PASSWORD=«s3cret» -p 5432:5432 postgres
        $env:API_KEY = "«abcdef»"
        STRIPE_KEY=«9f8e7d6c5b4a39281706f5e4d3c2b1a0» npm start
        tool --password «swordfish» --verbose
        Ran tool --db-password "«a b 1»" --token=«abc123» --api-key «k3y-v4lue».
        java -Dspring.datasource.password=«swordfish» -jar a.jar
        keytool -storepass «changeit» -list
        mysql -u root -p«secret» shop
        /usr/bin/mysqldump -p'«p@ss w0rd»' shop
        curl -u admin:«secret» https://a.example
        curl -s \⏎  --user "admin:«p@ss:1»" https://a.example
        sshpass -p «swordfish» ssh -p 2222 host
        redis-cli -h cache -a «swordfish» ping
        docker login -u me -p «swordfish» registry.example
        echo «swordfish» | docker login --password-stdin
        openssl pkcs12 -passin pass:«swordfish»
        sqlcmd -S db -U sa -P «Str0ng!»
        aws configure set aws_secret_access_key «k3yV4lu3/x»
        npm config set //r.example/:_authToken=«abc-def-123»
        CREATE USER a IDENTIFIED BY '«swordfish»';
        ALTER ROLE a WITH PASSWORD '«sw0rdfish»';
        curl -H "Authorization: Bearer «abc.def»" -H 'X-Api-Key: «9f8e7d6c»'
        curl -H 'Authorization: Basic «YTpi»' -H "PRIVATE-TOKEN: «x9y8z7w6»"
        curl -H 'Cookie: sid=«9f8e7d6c»; a=1; csrf=«abcdefgh»' -b 'sid=«abcdefgh»'
        curl -d '{"password":"«swordfish»"}' -d "{\"password\": \"«swordfish»\"}"
        curl -d 'user=a&password=«swordfish»&next=1'"#,
    );
}

#[test]
fn masks_secrets_in_urls_settings_and_prose() {
    assert_masks(
        r#"postgres://app:«s3cret»@db/x and redis://:«p@ss/1»@cache:6379
        https://x-access-token:«abc123»@git.example/a.git
        https://«9f8e7d6c5b4a39281706f5e4d3c2b1a0»@git.example/a.git
        https://a.example/f?sv=2024&sig=«k3Yv%2B4lu3Zz9»&se=1 https://a.example/?access_token=«abc123»
        app:«s3cret»@tcp(db:3306)/shop
        Server=db;User Id=sa;Password=«Str0ng!»;Encrypt=true
        AccountName=a;AccountKey=«Zm9vYmFy+/9x==»;EndpointSuffix=core.windows.net
        SECRET_KEY = '«django-insecure-$k3#x(9!v@2z^q&w*e)r-t_y=u+i%o7p»'
        SECRET_KEY = "«$(k3#x9!v@2z^q&w*e)r-t_y=u+i%s7p0a1b»"
        { "clientSecret": "«abcdef»", "user": "a" }
        db:⏎  password: «swordfish»⏎  host: db
        password: «Tr0ub4dor-horse-91»
        password = «correct-horse-battery»
        password: «hunter22», then retry
        **Password:** «hunter22»
        The admin password is «hunter22».
        密码 password=«abc123»，然后重试
        const apiKey: string = "«abcdef»";
        <password>«swordfish»</password>"#,
    );
}

#[test]
fn leaves_code_and_prose_alone() {
    assert_masks(
        r#"const token = useAuthToken2;
        token = useAuthToken2
        password = form.cleaned_data["password"]
        password = password1
        login(user=user, password=password2, token=self.token)
        { password: hashedPassword, secret: Uint8Array, token: oauth2Client }
        fn login(password: &str, token: Option<Token>)
        password: string
        token = sha256(user)
        SECRET_KEY = os.environ["SECRET_KEY"]
        TOKEN=process.env.TOKEN
        if password == "x1y2z3" or token != other
        url = "password=" + password + "&a=1"
        type={shown ? "password" : "text"}
        input("Password: ") or ask("again")
        fields = ("password", "password2", "email")
        errors = { password: "Password is required" }
        mkdir -p dir && ssh -p 2222 host && git push -u origin a:b
        mysql -u root -p shop; mkdir -pv x
        docker run --name mongo -p 27017:27017 -u 1000:1000 mongo
        docker login, then ssh -p 2222 host
        cargo test -p base --no-password --password-stdin --token-file t.txt
        API_KEY=$OPENAI_API_KEY DB_PASS="${DB_PASS}" TOKEN=$(cat t) mysql -p"$PW" --password "$PW"
        TOKEN=${{ secrets.TOKEN }} PASSWORD=%PASSWORD% PWD=/home/me/app
        PASSWORD=<password> API_KEY=your-key-here TOKEN=xxxx SECRET=... PASS=*** --password PASSWORD
        curl -u "$USER:$PASS" -H "Authorization: Bearer $TOKEN" https://user:${PASSWORD}@a.example
        MAX_TOKENS=4096 SORT_KEY=created_at PASS=12 FAIL=0 USE_PASSWORD=true
        --- PASS: TestLogin2 (0.00s)
        Refresh the token: otherwise login fails
        The --password flag is gone, and --token accepts a file.
        The password is hashed with argon2id; send an Authorization: Bearer header.
        Set-Cookie: SameSite=Lax; basic internationalisation works
        see src/auth/token.rs:120 and password_reset.py:42
        see task-list-rendering-is-slow-on-mobile, sk-learn-and-other-python-tools and http://localhost:3000/a@b
        ssh://git@host:22/a.git https://registry.example/@scope/a
        commit 4f2a9c1d4f2a9c1d4f2a9c1d4f2a9c1d4f2a9c1d, cache_key=4f2a9c1d4f2a9c1d4f2a9c1d4f2a9c1d"#,
    );
}

#[test]
fn finds_vendors_tokens_in_any_surroundings() {
    let prefixes = "ghp_ github_pat_ glpat- glrt- sk- sk-ant-api03- sk-proj- sk_live_ whsec_ xoxb- xapp- npm_ pypi-Ag \
        AIza ya29. GOCSPX- hf_ gsk_ pplx- r8_ dop_v1_ dapi shpat_ sq0atp- SG. hvs. dp.pt. lin_api_ ntn_ PMAK- glsa_ \
        sntrys_ dckr_pat_ ATATT3 pul- sbp_ figd_ tskey- rubygems_ AGE-SECRET-KEY-1 123456789:AA abc8Q~";
    let hex = "9f8e7d6c".repeat(4);
    let others = [
        format!("AKIA{}", "Q7".repeat(8)),
        format!("SK{hex}"),
        format!("key-{hex}"),
        format!("{hex}-us12"),
    ];
    for token in prefixes.split(' ').map(|prefix| format!("{prefix}{}", random(48))).chain(others) {
        for (before, after) in
            [("", ""), ("用", "吧"), ("a=", "."), (r#""x\n"#, "\""), ("%3D", " b")]
        {
            let text = format!("{before}{token}{after}");
            assert_eq!(mask(&text), format!("{before}{MASK}{after}"), "{text}");
            assert_eq!(Vec::from_iter(keys_in(text.as_bytes())), [token.as_str()]);
        }
    }
    assert!(keys_in(format!("ghp_{} xoxb-your-bot-token", "x".repeat(36)).as_bytes()).is_empty());
}

#[test]
fn masks_a_private_key_but_not_a_mention_of_one() {
    for separator in ["\n", "\r\n  ", "\\n", " ", "\\n\" +\n \""] {
        let body = ["", KEY_LINE, KEY_LINE, "abc=", ""].join(separator);
        let text = format!("Key: {} and so on", pem("RSA PRIVATE KEY", &body));
        assert_eq!(mask(&text), "Key: [masked] and so on", "{separator:?}");
        assert_eq!(Vec::from_iter(keys_in(text.as_bytes())), [format!("{KEY_LINE}{KEY_LINE}abc=")]);
    }
    let encrypted = format!("\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B\n\n{KEY_LINE}\n");
    assert_eq!(mask(&pem("RSA PRIVATE KEY", &encrypted)), MASK);

    let header = format!("-----BEGIN {} KEY-----", "OPENSSH PRIVATE");
    assert_eq!(
        mask(&format!("{header}\n{KEY_LINE}\nThen it was cut.")),
        "[masked]\nThen it was cut."
    );
    for mention in [
        format!("The parser rejects {header} headers. Fix it next."),
        format!("{header}\nis the first line"),
        pem("PRIVATE KEY", " comes first, and last comes "),
        pem("PRIVATE KEY", "\n...\n"),
        pem("CERTIFICATE", KEY_LINE),
    ] {
        assert_eq!(mask(&mention), mention);
        assert!(keys_in(mention.as_bytes()).is_empty());
    }
}

#[test]
fn reads_files_in_any_encoding() {
    let text = format!(
        "# café\r\npassword: Tr0ub4dor\r\n{}",
        pem("PRIVATE KEY", &format!("\r\n{KEY_LINE}\r\n"))
    );
    let latin1: Vec<u8> = text.chars().map(|c| c as u8).collect();
    let utf16 = |bom: &str, bytes: fn(u16) -> [u8; 2]| {
        format!("{bom}{text}").encode_utf16().flat_map(bytes).collect()
    };
    let binary = [b"\x01\0\x02\0\xff\n", &latin1[..], b"\0\xfe"].concat();
    for content in [
        latin1,
        binary,
        utf16("\u{feff}", u16::to_le_bytes),
        utf16("\u{feff}", u16::to_be_bytes),
        utf16("", u16::to_le_bytes),
    ] {
        assert_eq!(Vec::from_iter(keys_in(&content)), [KEY_LINE]);
        assert_eq!(Vec::from_iter(credentials_in("a.yml", &content)), [KEY_LINE, "Tr0ub4dor"]);
    }
    let der = [&[0x30, 0x2e, 2, 1, 0, 0x30][..], &[7; 42]].concat();
    assert_eq!(keys_in(&der).len(), 1);
}

#[test]
fn finds_credentials_by_the_files_syntax() {
    let cases = r#"a.yml db:⏎  password: «swordfish» # ours⏎  user: app
        a.yml password: «correct horse battery staple»
        a.yml password: |⏎  «swordfish»
        a.yml env:⏎- name: DB_PASSWORD⏎  value: «swordfish»⏎- name: API_KEY⏎  valueFrom: x
        a.yml environment:⏎  - DB_PASSWORD=«swordfish»⏎  - API_KEY=${API_KEY:-«fallback1»}
        a.yml password: !vault x⏎secret: *shared⏎token: ${{ secrets.A }}⏎id-token: write⏎secretName: tls
        a.yml POSTGRES_PASSWORD: postgres⏎url: postgres://app:test12345@localhost/x
        a.ini [db]⏎password = «sword;fish»⏎password_file = /run/a
        a.properties spring.datasource.password=«myDbSecret»
        redis.conf requirepass «swordfish»
        a.toml api_key = "«abcdef»"
        a.json {"Db": "Server=a;Password=«Str0ng!»;", "secret": "«abcdef»", "js-tokens": "^4.0.0"}
        a.xml <password>«swordfish»</password><add key="ApiKey" value="«abcdef»"/>
        run.sh export DB_PASS=«swordfish»⏎mysql -p"$DB_PASS"
        Dockerfile ENV DB_PASSWORD «swordfish»⏎ARG NPM_TOKEN=«abcdefg»⏎ARG API_KEY
        a.tf password = "«swordfish»"⏎secret = var.secret⏎variable "db_password" {⏎  default = "«abcdef»"⏎}
        a.py PASSWORD = "«swordfish»"⏎key = os.getenv("API_KEY", "«abc123x»")⏎password = hunter22
        a.py DATABASES = {"PASSWORD": "«swordfish»", "URL": "mysql://a:«s3cr3t123»@db.internal/x"}
        a.php define('DB_PASSWORD', '«sw0rdfish»'); $password = $_POST['password'];
        a.rs const API_KEY: &str = "«abcdef»"; let token = "identifier";
        a.go dsn := "host=db password=«sw0rdfish» dbname=a"
        a.js const PASSWORD = "password", API_KEY = "X-Api-Key", secret = process.env.A.B
        tests/a.py login(password="secret123"); connect(password="«Tr0ub4dor-horse-91»")
        locales/de.json {"password": "Passwort", "forgotPassword": "Passwort vergessen?"}"#;
    let mut wrong = Vec::new();
    for line in cases.lines() {
        let (path, case) = line.trim().split_once(' ').unwrap();
        let found = credentials_in(path, unmarked(case).replace('⏎', "\n").as_bytes());
        if found != marked_secrets(case).into_iter().map(String::from).collect() {
            wrong.push(format!("{line}  gave  {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn knows_secret_files_and_their_copies() {
    let secret = ".env api/.env.local .env~ .env-prod .env_local .env2 .ENV env.bak prod.env prod.env.old #.env# \
        .env.swp .envrc id_rsa.bak id_ed25519_work tls/server.key server.KEY.orig a.pem~ a.p12 secrets.yaml \
        secrets.yaml.bak.2 .secrets.yml.swp .npmrc.old .aws/config terraform.tfstate.backup a.tfvars.json \
        credentials.json.20250101 example.com.key";
    for path in secret.split(' ').chain([".env copy", ".env (1)"]) {
        assert!(is_secret_path(path), "{path}");
    }
    let harmless = ".env.example .env.local.sample .env-template example.env .env.dist src/secrets.rs id_rsa.pub \
        src/key.ts env.py env.d.ts env.yml environment.yml .environment credentials.md notes.bak env/a.txt";
    for path in harmless.split(' ') {
        assert!(!is_secret_path(path), "{path}");
    }
}

/// Quadratic work on any of these would not end in a test's lifetime.
#[test]
fn masks_long_repetitions() {
    let pieces = "token= token=\" password:( sk- sk-a-b ://a: a@tcp( cookie:a= authorization: eyJ accountkey= pass: \
        accountkey/ -p' --password authorization:a";
    let header = format!("-----BEGIN {} KEY-----", "PRIVATE");
    let others =
        ["mysql -p ", "curl -u ", "token: a ", "echo a | ", &header, &format!("{header}Comment: ")];
    for piece in pieces.split(' ').chain(others) {
        let text = piece.repeat(100_000 / piece.len());
        assert!(matches!(mask(&mask(&text)), Cow::Borrowed(_)), "{piece}");
    }
}

const FRAGMENTS: &str = r#"(token|password|DB_PASS|key|name|value|Bearer|Cookie|Authorization|mysql|curl| -p| -u |--|://|ghp_|sk-|eyJ|-----BEGIN PRIVATE KEY-----|a1B2c3D4e5F6|x|é|密| is |[ =:@.,;&"'`\\\n<>/$({\[\]|]){0,24}"#;

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        cases: 1000,
        failure_persistence: None,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn a_token_never_survives(before in FRAGMENTS, after in FRAGMENTS) {
        let text = format!("{before} ghp_{} {after}", random(36));
        proptest::prop_assert!(!mask(&text).contains(&random(36)));
    }

    #[test]
    fn masking_twice_changes_nothing_more(text in FRAGMENTS) {
        let masked = mask(&text);
        proptest::prop_assert!(matches!(mask(&masked), Cow::Borrowed(_)), "{masked}");
    }

    #[test]
    fn credentials_include_keys(text in FRAGMENTS, path in "a\\.(yml|py|txt)") {
        proptest::prop_assert!(credentials_in(&path, text.as_bytes()).is_superset(&keys_in(text.as_bytes())));
    }

    #[test]
    fn plain_prose_is_left_alone(text in "(([a-z]{1,12}|password|token|secret|key)[ ,.] ?){0,30}") {
        proptest::prop_assert_eq!(mask(&text), text.as_str());
    }
}
