"""The words by which names show personal data. `names.py` has the rules that use them.

Case and accents do not matter. `_` parts the words of a phrase, which may also be run together, and which
leaves out linking words such as `of` and `de`. Plurals need no entry. In scripts other than Latin a stem
is enough, since it is also found inside a word.
"""

# What a column holds. Each kind of term has three lists: those that count wherever they stand in a name,
# those that must end it (`session_token`, not `token_usage`), and those that must be all that it says.

NUMBERS = """
    phone telephone cellphone landline msisdn telefon telefone telefono telefoon telefonu telefoni telefonszam
    rufnummer puhelin celular cellulare telemovel natel phn telno telf mobno caller_id ssn social_security
    soc_sec national_id national_identity national_identification national_insurance national_number tax_id
    tax_number tax_identification taxpayer_id taxpayer_identification taxpayer_number tax_file_number passport
    passport_id driver_license driver_licence driving_licence driving_license government_id govt_id gov_id
    citizen_id personal_id personal_number identity_card identity_number id_card identity_document voter_id
    medicare_id medicare_number medicaid_id medicaid_number medical_record_number nhs_number nhs_no
    health_card insurance_number social_insurance residence_permit imei imsi iccid steuer_id steuernummer
    steueridentifikationsnummer sozialversicherung svnr ahv_nummer versichertennummer ausweis reisepass
    passnummer fuhrerschein securite_sociale numero_secu passeport carte_identite permis_conduire
    seguridad_social seguro_social pasaporte cedula documento_identidad curp cpf passaporte codice_fiscale
    cod_fisc carta_identita passaporto burgerservicenummer rijksregisternummer paspoort rijbewijs pesel
    paszport dowod_osobisty personnummer fodselsnummer henkilotunnus rodne_cislo kimlik tckn aadhaar aadhar
    nric hkid my_number iban bban bank_account bank_acct credit_card debit_card card_number card_no card_num
    card_nbr cc_number cc_num cc_no account_number account_no account_num acct_number acct_no acct_num
    acct_nbr routing_number routing_no sort_code cvv cvc kontonummer konto_nr bankverbindung kreditkarte
    kartennummer numero_carte carte_bancaire numero_compte numero_cuenta cuenta_bancaria numero_tarjeta
    tarjeta_credito clabe numero_cartao cartao_credito conta_bancaria numero_conta carta_credito
    rekeningnummer numer_konta license_plate licence_plate number_plate plate_number plate_no
    vehicle_registration vehicle_reg immatriculation kenteken nummernschild kfz_kennzeichen телефон мобильн
    паспорт снилс номер_карты номер_счета 電話 携帯 电话 手机 手機 전화 휴대폰 핸드폰 연락처 マイナンバー
    個人番号 旅券 免許証 身份证 身分證 证件号 护照 주민등록 주민번호 여권 口座番号 カード番号 卡号 银行账号
    계좌번호 카드번호 车牌 هاتف جوال טלפון τηλεφων โทรศัพท์ dien_thoai telepon festnetz nat_id natl_id
    ss_number ss_no ssno ni_number emirates_id drivers_license drivers_licence license_number licence_number
    license_no licence_no personalausweis numero_documento bank_acc acc_no card_last
"""
NUMBERS_AT_END = """
    tel fax whatsapp mobile_number mobile_no mobile_num cell_number cell_no cell_num contact_number contact_no
    contact_num ph_no ph_num ph_number pin otp dni nie nif nss rut bsn nino mrn cnh cnp hetu tlf инн dl_number
    dl_num dl_no id_number fone itin id_no
"""
NUMBERS_ALONE = """
    mobile mob mobil movil mobiel handy portable gsm ph pan sin tin nin nir rg rfc cpr rib nik sdt kennzeichen
    matricula placa targa
"""
POSTCODES = """
    postal_code post_code postal_cd pstl_cd pstl zip_code postleitzahl code_postal codigo_postal cod_postal
    kod_pocztowy postnummer postinumero posta_kodu eircode почтовый_индекс 郵便番号 邮编 邮政编码 우편번호
    post_cd
"""
POSTCODES_AT_END = "zip plz cep postal"
TEXTS = """
    surname forename nickname username fname lname mname vorname nachname familienname zuname geburtsname
    rufname spitzname benutzername prenom nom_famille patronyme surnom apellido apodo sobrenome apelido
    cognome nominativo voornaam achternaam roepnaam tussenvoegsel voorletters gebruikersnaam imie imiona
    nazwisko fornamn efternamn fornavn etternavn efternavn etunimi sukunimi jmeno prijmeni vezeteknev
    keresztnev soyad soyadi soyisim prenume patronymic ho_ten gamertag sam_account_name principal_name
    emergency_contact contact_person next_kin ansprechpartner kontaktperson address addr street anschrift
    adresse adres adress strasse hausnummer wohnort wohnsitz direccion domicilio domicile endereco logradouro
    morada indirizzo straat huisnummer ulica ulice osoite alamat dia_chi house_number house_no po_box
    where_you_live password passwd passphrase passcode passwort kennwort mot_passe contrasena senha wachtwoord
    haslo losenord passord adgangskode salasana heslo jelszo sifre parola pwd pswd psswd pass_hash api_key
    access_key secret_key private_key auth_key encryption_key signing_key license_key ssh_key client_secret
    access_token refresh_token auth_token api_token reset_token session_token bearer_token security_answer
    secret_answer recovery_code backup_code seed_phrase connection_string authorization_header email_address
    forwarded_for user_login фамил отчеств фио прізвищ логин адрес улица пароль почта 氏名 姓名 名前 名字 苗字
    フリガナ ふりがな 住所 番地 メールアドレス パスワード 暗証番号 担当者 联系人 收件人 收货人 用户名 昵称
    地址 住址 邮箱 邮件 密码 密碼 성명 이름 주소 이메일 비밀번호 επωνυμο διευθυνση כתובת ที่อยู่ นามสกุล
    ho_va_ten apt_number apartment_number passw pword totp_seed access_code middle_initial who_referred 客户名
    고객명 顧客名 会員名 ユーザー名
"""
TEXTS_AT_END = """
    email mail eml correo courriel correio sahkoposti eposta epost ip ipv pw secret token credential cookie
    jwt salt twitter_handle instagram_handle social_handle github_handle user_handle tiktok_handle
    telegram_handle created_by updated_by modified_by approved_by reviewed_by submitted_by signed_by edited_by
    changed_by deleted_by requested_by reported_by entered_by prepared_by completed_by referred_by ordered_by
    assigned_to assigned_by approved_to submitted_to erstellt_von geandert_von cree_par creado_por criado_por
    calle rue login_id adr device_mac uname
"""
TEXTS_ALONE = """
    cell login pass mdp clave pseudo initials residence ename vorna nachn stras 姓 名 имя nick usr
    signature
"""
BIRTH = """
    birth birthday birthdate dob bday bdate born brth bth geburt geburtsdatum geburtstag geboren geb_datum
    geb_dat gbdat naissance naiss nacimiento fecha_nac fec_nac cumpleanos nascimento nasc nascita geboorte
    urodzenia fodelse fodselsdato syntyma narozeni szuletesi dogum nasterii lahir ngay_sinh рождени народженн
    生年月日 誕生日 生日 出生 생년월일 생일 ميلاد yob ddn
"""
# `birth_rate`, `country_of_birth`
NOT_A_BIRTH_DATE = """
    rate weight count control order country nation state region pays pais land type method reminder enabled
    flag
"""

# The word for "name", where it does not say whose.
NAME = """
    name nm nme nam naam namn navn nimi nev adi isim nom nombre nome nume nama nazwa имя اسم 名 الاسم ονομα
    名称
"""
# `first_name` is a person's, whatever else is said. `full_name` is not in `repo_full_name`.
NAME_PARTS = """
    first last middle given maiden christian birth married sur fore nick frst fst lst mid f l m primer segundo
    primeiro ultimo proprio pila paterno materno depan belakang
"""
NAME_FORMS = """
    full family legal real preferred screen login your my complet completo complete volledige lengkap votre tu
    su seu ihr dein uw je printed signature fulde fullt alias
"""
ASKS_FOR_A_NAME = "heissen heisst llamas llama appelez chiami"

# A text column that is called just one of these holds names.
PEOPLE = """
    accountant adviser advisor applicant approver artisan assignee athlete attendee attorney author
    beneficiary borrower buyer caller candidate cardholder caregiver cashier claimant clerk clinician coach
    colleague complainant consignee consultant contact counselor customer debtor defendant dentist doctor
    donor employee father guarantor guardian guest holder husband inspector instructor insured interviewer
    interviewee landlord lawyer manager mentor mother nurse officer participant passenger patient payee person
    pharmacist physician plaintiff policyholder professor pupil recipient recruiter referee rep representative
    requester requestor respondent reviewer salesman salesperson sender signatory signer spouse student
    submitter supervisor surgeon teacher technician therapist trainee traveler traveller tutor victim
    volunteer wife witness kunde mitarbeiter sachbearbeiter empfanger absender inhaber arzt lehrer schuler
    teilnehmer bewerber mieter destinataire expediteur titulaire medecin eleve etudiant salarie conjoint
    cliente empleado paciente alumno estudiante titular destinatario remitente vendedor funcionario aluno
    dipendente paziente intestatario klant medewerker pracownik pacjent musteri
"""
# Beside "name", or as a table's name, these mean people too.
ROLES = """
    actor admin agent adult alumni analyst assistant attendant baby bride captain chef child children citizen
    client contractor courier crew cust cus cst dependent developer director driver editor emp empl engineer
    executive friend groom head heir human individual inmate kid kin lead learner mbr member mgr operator
    owner pat pax payer people persons personnel pilot player profile prospect pt recip referrer relative
    reporter resident rider seller shopper speaker staff stu subscriber tenant user usr visitor voter worker
    kunden benutzer nutzer mitglied mitglieder personen patienten gast fahrer besitzer utilisateur employe
    membre adherent personne responsable usuario persona socio contacto conductor padre madre tutor pessoa
    contato responsavel mae pai colaborador utente utenti clienti dipendenti pazienti gebruiker klanten lid
    leden klient klienci uzytkownik kund kunder anvandare asiakas kullanici клиент пользовател сотрудник
    пациент получател 顧客 会員 社員 従業員 患者 ユーザー 客户 用户 员工 会员 고객 회원 kindes cstmr prsn
    architect chair delegate registrant
"""
# These do so beside "name" only.
ADDRESSEES = "ship shipping bill billing delivery by attn emergency"
# A word with such an ending is taken for someone who does a thing, unless it is among the things.
ROLE_ENDINGS = ("er", "or", "ee", "ist", "ant", "ian", "man")
THINGS = """
    account activity adapter advertiser agency airline airport album answer app application area article asset
    attribute banner bank behavior board book branch brand broker browser buffer building business calendar
    campaign carrier category center centre channel chapter character charter city class clinic club cluster
    coffee collector color committee company compiler computer connector constant consumer container
    controller corridor counter country course cover currency database dealer degree department dept detector
    device dinner disaster disorder distributor district division document domain drug employer entity error
    event exporter facility factor factory feature fee field file filter firm flavor floor flower folder
    function game generator genre group handler harbor header headphone hospital host hotel identifier
    importer indicator institution insurer inventory invoice iphone issuer item job label layer league ledger
    lender letter list listener loader location logger major manufacturer marker market master merchant meter
    method metric microphone minor mirror model modifier module monitor motor movie network number offer
    office order organisation organization org other outlet package page paper parameter partner payment
    permission pet pharmacy place plan plant platform playlist checklist wishlist watchlist policy pollutant
    power predictor printer processor producer product program project promotion property provider publisher
    quadrant quarter queue region register repo repository reseller resource restaurant retailer river role
    room route router rule scanner scheduler school sector segment semester sensor server service session
    setting shelter shipper shop site skill smartphone song species sponsor stadium stage state station status
    store subject subscription super supplier survey system table tag task team theater ticket ticker tier
    timer tool topic tower track tracker transaction transfer tree trigger type under unit university variant
    vector vendor venue vessel voucher ward warehouse water weather wrapper addressable addressed passwordless
    firma produkt artikel datei gruppe filiale abteilung produit societe entreprise fichier magasin producto
    empresa archivo tienda produto arquivo loja prodotto azienda bedrijf winkel artist anchor appetizer beer
    coaster contaminant crater door grant glacier monster pepper trailer constructor accelerator land lander
    phonetic birthstone
"""
WARES = "product item article sku book"
# Tables of places that anyone can look up.
PLACES = """
    postal_code post_code zip_code zip plz postleitzahl postleitzahlen code_postal codigo_postal cep city town
    municipality county district region locality geo geography geonames gazetteer census commune gemeinde
    gemeinden municipio 郵便番号
"""

# After a term, these say that the column is about it and does not hold it: `email_status`, `address_id`.
ABOUT = """
    accuracy active age algo algorithm allowed amount attempt available balance book bounce bounced brand call
    campaign capacity carrier category change changed channel check checked city class click cnt color colour
    complexity condition confidence confirmed consent cost count country county created date day device domain
    dt duration enabled error exists expiration expired expires expiry fee fk flag flg format frequency group
    id ind indicator invalid issuer issued kind label lang language length level limit make manufacturer match
    method mode model month nationality network opt optin optout origin os pct percent permission plan
    platform policy pref preference prefecture present price priority protocol provided provider province
    purpose quality rate rating ratio reason region reminder required result revenue role rule scheme scope
    score sent service setting size sk source state stats status strength style subject subscribed support
    template tier time timestamp timezone total town ts type typ updated usage valid validated validation
    validity vendor verification verified version visibility year yn zone art anbieter anzahl datum land ort
    stadt soort rodzaj 種別 区分 種類 フラグ 类型 状态 类别 유형 여부 구분 list space index
"""
# `customer_no` holds no names.
CODES = "no nr nbr num number numero nummer code cd cod codigo new per"
# These do so from the front too: `has_phone`, `tipo_telefono`.
ABOUT_IN_FRONT = """
    is has had have can should allow use uses n count total avg sum show hide send need require same repeat
    returning tipo type typ estado etat statut stato categoria cantidad qtd nb anzahl aantal pais pays
    ciudad ville cidade marca marque modelo id тип статус вид
"""
# A question that begins so asks for an opinion or a choice.
OPINIONS = "how which why do does did would will are were may"

# These change nothing: `phone_2`, `home_mobile_raw`, `name_clean__c`.
NEUTRAL = """
    alt alternate alternative anon array backup bak billing business c cd clean cleaned cleansed cleartext
    code col copy current data day daytime decrypted default digest digits display e enc encrypted en english
    evening ext final fixed fmt formatted full hash hashed hidden history home info input international intl
    json kana kanji last latest latin line ln local lower lowercase main mailing mask masked md nbr new night
    no norm normalised normalized nr num number numer numero nummer old one optional orig original other
    parsed pc personal plain plaintext prev previous primary private raw required romaji sanitized search
    secondary sha shipping src standardized std str string stripped temp text tmp trim trimmed two txt upper
    uppercase v val value work what enter please best privat номер 番号 号 码
"""
# What a table's name may have beside what it holds: `customers_export`, `stg_users_v2`.
TABLE_EXTRAS = """
    active all archive csv daily db detail dim directory dump ref reference export extract hist import latest
    lookup mapping master mart merged prod production rec record register registry roster sample scd sheet
    snapshot staging stg stamm table tbl test view vw xlsx
"""
LINKS = "of the a an de del du des da do di della la le el van der y et und e i your"
# What follows one of these only comments: `phone_with_country_code`, `Name (as on passport)`.
ASIDES = "with without incl include including as if eg for from at on in to when"

# In a table of people, these are personal too.
OF_A_PERSON = """
    lat latitude lon lng long longitude coordinate location note bio biography about_me website photo picture
    avatar image profile_photo profile_picture profile_image profile_avatar handle alias first last
"""
# Tables of forms that people filled in.
FORMS = "signup registration rsvp response submission enquiry inquiry waitlist guestlist"
# A table with such a column holds people.
MARKS_PEOPLE = """
    birth_date birth_day date_birth dob ssn surname last_name first_name geburtsdatum nachname apellido
"""
